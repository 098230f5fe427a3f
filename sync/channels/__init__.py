"""How tiles reach people."""
