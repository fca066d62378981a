queues:
  pizza-orders.fifo: {VisibilityTimeout: 60}

roles:
  pizza:
    AssumeRolePolicyDocument: lambda.amazonaws.com
    ManagedPolicyArns:
      - arn:aws:iam::aws:policy/AmazonSQSFullAccess
      - arn:aws:iam::aws:policy/CloudWatchLogsFullAccess

functions:
  pizza-backend:
    code: backend
    Runtime: nodejs16.x
    Handler: index.handler
    Role: pizza
    Timeout: 60
