"""Coal or rock from texture."""
