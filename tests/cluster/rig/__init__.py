"""Real NATS servers and Sluice nodes, on loopback or each in a network namespace."""
