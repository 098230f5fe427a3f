"""What the admin touches: the command line, the servers, the demo and simulation."""
