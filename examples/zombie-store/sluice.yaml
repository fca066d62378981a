queues:
  fulfilment:
  billing:
  big-spenders:
  gossip:

# Declaring a subscription here also grants its queue's consent.
topics:
  orders:
    DisplayName: Zombie store
    Subscriptions:
      - fulfilment
      - {Endpoint: billing, RawMessageDelivery: true}
      - Endpoint: big-spenders
        RawMessageDelivery: true
        FilterPolicy: {price: [{numeric: [">=", 100]}]}
