/* The subcommands. For each, argv[0] is its name, and the result is the exit status. */
#pragma once

int serve_command(int argc, char **argv);
int env_command(int argc, char **argv);
