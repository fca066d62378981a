// The tour with the Go SDK. Usage: tour PREFIX
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

const body = "pizza <&> \"crème\"\r\n🍕"

var ctx = context.Background()

func must[T any](result T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return result
}

func expect(got, wanted any) {
	if !reflect.DeepEqual(got, wanted) {
		log.Fatalf("got %v, wanted %v", got, wanted)
	}
}

func receive(client *sqs.Client, url *string) []types.Message {
	return must(client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: url, MaxNumberOfMessages: 10, MessageAttributeNames: []string{"All"},
	})).Messages
}

// Receives and deletes a batch, and returns its bodies joined.
func drain(client *sqs.Client, url *string) (bodies string) {
	var entries []types.DeleteMessageBatchRequestEntry
	for _, message := range receive(client, url) {
		bodies += *message.Body
		entries = append(entries, types.DeleteMessageBatchRequestEntry{Id: message.MessageId, ReceiptHandle: message.ReceiptHandle})
	}
	deleted := must(client.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: url, Entries: entries}))
	expect(len(deleted.Successful), len(entries))
	return bodies
}

func main() {
	prefix := os.Args[1]
	client := sqs.NewFromConfig(must(config.LoadDefaultConfig(ctx)))

	url := must(client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: aws.String(prefix + "-plain")})).QueueUrl
	attributes := map[string]types.MessageAttributeValue{
		"price": {DataType: aws.String("Number.euro"), StringValue: aws.String("9.5")},
		"photo": {DataType: aws.String("Binary"), BinaryValue: []byte{0, 255, 16}},
	}
	must(client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: aws.String(body), MessageAttributes: attributes}))
	message := receive(client, url)[0]
	expect(*message.Body, body)
	expect(message.MessageAttributes, attributes)
	must(client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: url, ReceiptHandle: message.ReceiptHandle}))

	var entries []types.SendMessageBatchRequestEntry
	for i := 0; i < 10; i++ {
		digit := aws.String(fmt.Sprint(i))
		entries = append(entries, types.SendMessageBatchRequestEntry{Id: digit, MessageBody: digit})
	}
	must(client.SendMessageBatch(ctx, &sqs.SendMessageBatchInput{QueueUrl: url, Entries: entries}))
	expect(drain(client, url), "0123456789")

	url = must(client.CreateQueue(ctx, &sqs.CreateQueueInput{
		QueueName:  aws.String(prefix + ".fifo"),
		Attributes: map[string]string{"FifoQueue": "true", "ContentBasedDeduplication": "true"},
	})).QueueUrl
	for _, text := range []string{"a", "b", "a"} {
		must(client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: aws.String(text), MessageGroupId: aws.String("g")}))
	}
	expect(drain(client, url), "ab")

	_, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: aws.String(prefix + "-missing")})
	var missing *types.QueueDoesNotExist
	expect(errors.As(err, &missing), true)
}
