resource "aws_iam_role" "shop" {
  name = "shop"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = "sts:AssumeRole" }]
  })
}

resource "aws_iam_role_policy_attachment" "queues" {
  role       = aws_iam_role.shop.name
  policy_arn = "arn:aws:iam::aws:policy/AmazonSQSFullAccess"
}

resource "aws_iam_role_policy" "logs" {
  role = aws_iam_role.shop.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "logs:*", Resource = "*" }]
  })
}

resource "aws_cloudwatch_log_group" "shop" {
  name              = "/aws/lambda/shop"
  retention_in_days = 7
}

resource "terraform_data" "zip" {
  triggers_replace = filesha256("index.mjs")
  provisioner "local-exec" {
    command = "python3 -m zipfile -c shop.zip index.mjs"
  }
}

resource "aws_lambda_function" "shop" {
  function_name                  = "shop"
  role                           = aws_iam_role.shop.arn
  runtime                        = "nodejs20.x"
  handler                        = "index.handler"
  filename                       = "shop.zip"
  source_code_hash               = filebase64sha256("index.mjs")
  timeout                        = var.timeout
  reserved_concurrent_executions = 1
  environment {
    variables = { QUEUE_URL = aws_sqs_queue.orders.url }
  }
  depends_on = [terraform_data.zip, aws_cloudwatch_log_group.shop, aws_iam_role_policy.logs]
}

resource "aws_lambda_event_source_mapping" "shop" {
  event_source_arn = aws_sqs_queue.orders.arn
  function_name    = aws_lambda_function.shop.arn
  depends_on       = [aws_iam_role_policy_attachment.queues]
}
