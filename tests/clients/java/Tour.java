import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import software.amazon.awssdk.core.SdkBytes;
import software.amazon.awssdk.services.sqs.SqsClient;
import software.amazon.awssdk.services.sqs.model.*;

/** The tour with the Java SDK, which checks the digests of bodies and attributes. Usage: Tour.java PREFIX */
public class Tour {
  static final String BODY = "pizza <&> \"cr\u00e8me\"\r\n\ud83c\udf55";
  static final SqsClient sqs = SqsClient.create();

  static void expect(Object got, Object wanted) {
    if (!got.equals(wanted)) throw new AssertionError("got " + got + ", wanted " + wanted);
  }

  static List<Message> receive(String url, String attributes) {
    return sqs.receiveMessage(r -> r.queueUrl(url).maxNumberOfMessages(10).messageAttributeNames(attributes)).messages();
  }

  /** Receives and deletes a batch, and returns its bodies joined. */
  static String drain(String url, String attributes) {
    var messages = receive(url, attributes);
    var entries = messages.stream()
        .map(m -> DeleteMessageBatchRequestEntry.builder().id(m.messageId()).receiptHandle(m.receiptHandle()).build())
        .toList();
    expect(sqs.deleteMessageBatch(r -> r.queueUrl(url).entries(entries)).successful().size(), entries.size());
    return String.join("", messages.stream().map(Message::body).toList());
  }

  static MessageAttributeValue text(String type, String value) {
    return MessageAttributeValue.builder().dataType(type).stringValue(value).build();
  }

  public static void main(String[] arguments) {
    String prefix = arguments[0];
    String url = sqs.createQueue(r -> r.queueName(prefix + "-plain")).queueUrl();
    var photo = SdkBytes.fromByteArray(new byte[] {0, -1, 16});
    var attributes = Map.of(
        "name", text("String", BODY),
        "Price", text("Number.euro", "09.50"),
        "photo", MessageAttributeValue.builder().dataType("Binary").binaryValue(photo).build());
    sqs.sendMessage(r -> r.queueUrl(url).messageBody(BODY).messageAttributes(attributes));
    Message message = receive(url, "All").get(0);
    expect(message.body(), BODY);
    expect(message.messageAttributes().get("Price").stringValue(), "9.5");
    expect(message.messageAttributes().get("photo").binaryValue(), photo);
    sqs.deleteMessage(r -> r.queueUrl(url).receiptHandle(message.receiptHandle()));

    var entries = IntStream.range(0, 10).mapToObj(String::valueOf)
        .map(i -> SendMessageBatchRequestEntry.builder().id(i).messageBody(i).messageAttributes(attributes).build())
        .toList();
    sqs.sendMessageBatch(r -> r.queueUrl(url).entries(entries));
    expect(drain(url, "ph.*"), "0123456789");

    String fifo = sqs.createQueue(r -> r.queueName(prefix + ".fifo")
        .attributesWithStrings(Map.of("FifoQueue", "true", "ContentBasedDeduplication", "true"))).queueUrl();
    for (String body : List.of("a", "b", "a")) sqs.sendMessage(r -> r.queueUrl(fifo).messageBody(body).messageGroupId("g"));
    expect(drain(fifo, "All"), "ab");

    try {
      sqs.getQueueUrl(r -> r.queueName(prefix + "-missing"));
      throw new AssertionError("the missing queue was found");
    } catch (QueueDoesNotExistException expected) {
      expect(expected.statusCode(), 400);
    }
  }
}
