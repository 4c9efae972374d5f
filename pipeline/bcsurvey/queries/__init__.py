"""How stored tables become figures. Summaries, reports and the gate are written in this."""
