"""Taking a trained model to where it is used: exports, the Jetson bundle and the server."""
