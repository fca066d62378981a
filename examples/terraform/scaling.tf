# The group itself is in sluice.yaml: a worker's command never comes over the API.
resource "aws_autoscaling_policy" "grow" {
  name                   = "grow"
  autoscaling_group_name = "workers"
  adjustment_type        = "ChangeInCapacity"
  scaling_adjustment     = 1
  cooldown               = 60
}

resource "aws_cloudwatch_metric_alarm" "backlog" {
  alarm_name          = "orders-backlog"
  namespace           = "AWS/SQS"
  metric_name         = "ApproximateNumberOfMessagesVisible"
  dimensions          = { QueueName = aws_sqs_queue.orders.name }
  statistic           = "Average"
  period              = 60
  evaluation_periods  = 1
  comparison_operator = "GreaterThanThreshold"
  threshold           = var.backlog
  alarm_actions       = [aws_autoscaling_policy.grow.arn]
}
