queues:
  orders: {VisibilityTimeout: 30}

roles:
  writer:
    AssumeRolePolicyDocument: ec2.amazonaws.com
    Policies:
      consume:
        Statement:
          Effect: Allow
          Action: [sqs:GetQueueUrl, sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility]
          Resource: arn:aws:sqs:*:*:orders

groups:
  writers:
    command: [python, writer.py]
    Role: writer
    MinSize: 1
    MaxSize: 8
    Policies:
      grow:
        PolicyType: StepScaling
        AdjustmentType: ExactCapacity
        StepAdjustments: # by how far the depth is over the alarm's threshold
          - {MetricIntervalLowerBound: 0, MetricIntervalUpperBound: 2000, ScalingAdjustment: 4}
          - {MetricIntervalLowerBound: 2000, ScalingAdjustment: 8}
      shrink: {AdjustmentType: ExactCapacity, ScalingAdjustment: 1}

alarms:
  orders-deep:
    <<: &depth
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: {QueueName: orders}
      Statistic: Maximum
      Period: 10
      EvaluationPeriods: 1
    ComparisonOperator: GreaterThanOrEqualToThreshold
    Threshold: 1000
    AlarmActions: writers/grow
  orders-drained:
    <<: *depth
    ComparisonOperator: LessThanThreshold
    Threshold: 1
    AlarmActions: writers/shrink
