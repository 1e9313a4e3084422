"""Tables: their definitions, their rules, and the statements that change them."""
