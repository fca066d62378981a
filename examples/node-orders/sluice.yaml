queues:
  orders-dead: {}
  orders:
    VisibilityTimeout: 30
    RedrivePolicy: {deadLetterTargetArn: orders-dead, maxReceiveCount: 3}
  # The same orders, one call for each, to compare the bills.
  orders-unbatched: {}
