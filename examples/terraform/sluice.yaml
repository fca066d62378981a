groups:
  workers: {command: [sleep, infinity], MinSize: 0, MaxSize: 4}
