/* The subcommands. For each, argv[0] is its name, and the result is the exit status. */
#pragma once

int serve_command(int argc, char **argv);
int cost_command(int argc, char **argv);
int config_command(int argc, char **argv);
int env_command(int argc, char **argv);
int console_command(int argc, char **argv);
int check_command(int argc, char **argv);
int backup_command(int argc, char **argv);
int restore_command(int argc, char **argv);
int rotate_key_command(int argc, char **argv);
int logs_command(int argc, char **argv);
int completion_command(int argc, char **argv);
