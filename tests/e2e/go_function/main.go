// A function built with Amazon's own library for Go, for the test of the Runtime API.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
)

type answer struct {
	Bodies []string
	Arn    string
	Calls  int
}

func main() {
	calls := 0
	lambda.Start(func(ctx context.Context, event events.SQSEvent) (answer, error) {
		calls++
		if len(event.Records) == 0 {
			return answer{}, errors.New("no records")
		}
		invocation, _ := lambdacontext.FromContext(ctx)
		result := answer{Arn: invocation.InvokedFunctionArn, Calls: calls}
		for _, record := range event.Records {
			fmt.Println("got", len(record.Body), "bytes")
			result.Bodies = append(result.Bodies, record.Body)
		}
		return result, nil
	})
}
