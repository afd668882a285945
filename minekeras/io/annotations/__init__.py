"""Label formats. Each has one reader, which gives shapes; a task makes masks or boxes of them."""
