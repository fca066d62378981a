roles:
  bench:
    AssumeRolePolicyDocument: lambda.amazonaws.com
    ManagedPolicyArns: [AmazonSQSFullAccess, AWSLambdaBasicExecutionRole]
queues: {backlog: , node-timing: , python-timing: }
functions:
  node: &node {code: handlers, Role: bench, Runtime: nodejs22.x, Handler: index.empty, ReservedConcurrentExecutions: 2}
  python: &python {<<: *node, Runtime: python3.13}
  node-timing: {<<: *node, Handler: index.timing, ReservedConcurrentExecutions: 1, triggers: {node-timing: }}
  python-timing: {<<: *python, Handler: index.timing, ReservedConcurrentExecutions: 1, triggers: {python-timing: }}
