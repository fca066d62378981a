# The user of access.py. Every statement is about SQS, and the one that allows the load comes last.
users:
  bench:
    SecretAccessKey: ${AWS_SECRET_ACCESS_KEY}
    Policies:
      twenty:
        Statement:
          - {Effect: Allow, Action: ["sqs:SendMessage", "sqs:GetQueue*"], Resource: "arn:aws:sqs:*:*:billing-*"}
          - {Effect: Allow, Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: "arn:aws:sqs:*:*:billing-results"}
          - {Effect: Allow, Action: ["sqs:SendMessage", "sqs:GetQueue*"], Resource: "arn:aws:sqs:*:*:orders-*"}
          - {Effect: Allow, Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: "arn:aws:sqs:*:*:orders-results"}
          - {Effect: Allow, Action: ["sqs:SendMessage", "sqs:GetQueue*"], Resource: "arn:aws:sqs:*:*:email-*"}
          - {Effect: Allow, Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: "arn:aws:sqs:*:*:email-results"}
          - {Effect: Allow, Action: ["sqs:SendMessage", "sqs:GetQueue*"], Resource: "arn:aws:sqs:*:*:search-*"}
          - {Effect: Allow, Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: "arn:aws:sqs:*:*:search-results"}
          - {Effect: Allow, Action: ["sqs:SendMessage", "sqs:GetQueue*"], Resource: "arn:aws:sqs:*:*:media-*"}
          - {Effect: Allow, Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: "arn:aws:sqs:*:*:media-results"}
          - {Effect: Allow, Action: ["sqs:SendMessage", "sqs:GetQueue*"], Resource: "arn:aws:sqs:*:*:reports-*"}
          - {Effect: Allow, Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: "arn:aws:sqs:*:*:reports-results"}
          - {Effect: Allow, Action: ["sqs:SendMessage", "sqs:GetQueue*"], Resource: "arn:aws:sqs:*:*:audit-*"}
          - {Effect: Allow, Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: "arn:aws:sqs:*:*:audit-results"}
          - {Effect: Allow, Action: ["sqs:SendMessage", "sqs:GetQueue*"], Resource: "arn:aws:sqs:*:*:imports-*"}
          - {Effect: Allow, Action: ["sqs:ReceiveMessage", "sqs:DeleteMessage"], Resource: "arn:aws:sqs:*:*:imports-results"}
          - {Effect: Allow, Action: "sqs:*", Resource: "arn:aws:sqs:*:*:${aws:username}-private-*"}
          - {Effect: Deny, Action: "sqs:*", Resource: "arn:aws:sqs:*:*:*-production"}
          - {Effect: Deny, Action: "sqs:*", Resource: "*", Condition: {NotIpAddress: {"aws:SourceIp": 127.0.0.0/8}}}
          - {Effect: Allow, Action: "sqs:*", Resource: "arn:aws:sqs:*:*:*"}
