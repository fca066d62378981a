# What the service creates and keeps in line. After a change:
#   sluice config check /etc/sluice/sluice.yaml && systemctl reload sluice

#queues:
#  orders-dead: {MessageRetentionPeriod: 1209600}
#  orders: {VisibilityTimeout: 60, RedrivePolicy: {deadLetterTargetArn: orders-dead, maxReceiveCount: 5}}
