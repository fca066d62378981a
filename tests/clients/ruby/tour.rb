# The tour with the Ruby SDK that Debian has: version 1, which speaks Query and posts to the queue's own path.
# Usage: tour.rb PREFIX
require 'aws-sdk-v1'

BODY = "pizza <&> \"crème\"\r\n🍕".freeze

def expect(got, wanted)
  raise "got #{got.inspect}, wanted #{wanted.inspect}" unless got == wanted
end

def drain(queue)
  messages = queue.receive_messages(limit: 10)
  queue.batch_delete(messages)
  messages.map(&:body).join
end

prefix = ARGV.first
endpoint = URI(ENV.fetch('AWS_ENDPOINT_URL'))
sqs = AWS::SQS.new(sqs_endpoint: endpoint.host, sqs_port: endpoint.port, use_ssl: false, region: 'us-east-1',
                   access_key_id: ENV.fetch('AWS_ACCESS_KEY_ID'), secret_access_key: ENV.fetch('AWS_SECRET_ACCESS_KEY'))

queue = sqs.queues.create("#{prefix}-plain")
queue.send_message(BODY, message_attributes: { 'price' => { 'data_type' => 'Number.euro', 'string_value' => '9.5' } })
message = queue.receive_message(message_attribute_names: ['All'])
expect(message.body, BODY)
expect(message.message_attributes['price'][:string_value], '9.5')
message.delete

queue.batch_send(('0'..'9').to_a)
expect(drain(queue), '0123456789')

begin
  sqs.queues.named("#{prefix}-missing")
  raise 'the missing queue was found'
rescue AWS::SQS::Errors::NonExistentQueue
  nil
end
