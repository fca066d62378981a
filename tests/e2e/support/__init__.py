"""What the end-to-end tests share: the server process, its clients, and queue helpers."""
