"""Coal and gangue boxes."""
