queues:
  orders: {VisibilityTimeout: 60}
