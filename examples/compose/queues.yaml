queues:
  orders-dead: {MessageRetentionPeriod: 1209600}
  orders: {VisibilityTimeout: 60, RedrivePolicy: {deadLetterTargetArn: orders-dead, maxReceiveCount: 5}}
