"""Coal and rock masks, each class's share, and the interface between two classes."""
