import io.awspring.cloud.sqs.listener.QueueNotFoundStrategy;
import io.awspring.cloud.sqs.listener.SqsMessageListenerContainer;
import io.awspring.cloud.sqs.operations.SqsTemplate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.springframework.messaging.Message;
import org.springframework.messaging.support.MessageBuilder;
import software.amazon.awssdk.services.sqs.SqsAsyncClient;
import software.amazon.awssdk.services.sqs.model.QueueDoesNotExistException;

/** Spring Cloud AWS: its template makes the queues and sends, and its listeners receive. Usage: Spring.java PREFIX */
public class Spring {
  static final SqsAsyncClient client = SqsAsyncClient.create();

  static void expect(Object got, Object wanted) {
    if (!got.equals(wanted)) throw new AssertionError("got " + got + ", wanted " + wanted);
  }

  static List<Message<String>> listen(String queue, int count) throws InterruptedException {
    var arrived = new LinkedBlockingQueue<Message<String>>();
    var container = SqsMessageListenerContainer.<String>builder()
        .sqsAsyncClient(client).queueNames(queue).messageListener(arrived::add)
        .configure(options -> options.pollTimeout(Duration.ofSeconds(1))).build();
    container.start();
    var messages = new ArrayList<Message<String>>();
    while (messages.size() < count) messages.add(arrived.poll(60, TimeUnit.SECONDS));
    container.stop();
    return messages;
  }

  public static void main(String[] arguments) throws InterruptedException {
    String plain = arguments[0] + "-plain", fifo = arguments[0] + ".fifo";
    var template = SqsTemplate.newSyncTemplate(client);
    template.sendMany(plain, IntStream.range(0, 10)
        .mapToObj(i -> MessageBuilder.withPayload("m" + i).setHeader("slices", 8).build()).toList());
    var batch = listen(plain, 10);
    expect(batch.stream().map(Message::getPayload).distinct().count(), 10L);
    expect(batch.get(0).getHeaders().get("slices"), 8);

    for (String body : List.of("a", "b", "a", "c"))
      template.send(to -> to.queue(fifo).payload(body).messageGroupId("g").messageDeduplicationId(body));
    expect(listen(fifo, 3).stream().map(Message::getPayload).toList(), List.of("a", "b", "c"));

    Throwable failure = null;
    try {
      SqsTemplate.builder().sqsAsyncClient(client).configure(o -> o.queueNotFoundStrategy(QueueNotFoundStrategy.FAIL))
          .buildSyncTemplate().send(arguments[0] + "-missing", "lost");
    } catch (RuntimeException thrown) {
      failure = thrown;
    }
    while (failure != null && !(failure instanceof QueueDoesNotExistException)) failure = failure.getCause();
    expect(failure != null, true);
    client.close();
  }
}
