"""Each node's peak memory beside its estimate, on tall, wide and usual studies."""
