"""Networks, training, inference, tile selection, and the routes that Label Studio calls."""
