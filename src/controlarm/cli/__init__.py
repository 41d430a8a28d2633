"""The command line: a file a command, each a thin call into `controlarm.studies`."""
