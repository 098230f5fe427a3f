"""The jobs, the channels that they reach people through, and the kinds of campaign."""
