/* The subcommands that act on queues and messages. */
#pragma once

/* overview.c */
int queues_command(int argc, char **argv);
int top_command(int argc, char **argv);

/* manage.c */
int create_command(int argc, char **argv);
int purge_command(int argc, char **argv);
int delete_queue_command(int argc, char **argv);
int pause_command(int argc, char **argv);
int resume_command(int argc, char **argv);

/* peek.c */
int peek_command(int argc, char **argv);
int export_command(int argc, char **argv);
int blocked_command(int argc, char **argv);

/* rescue.c */
int delete_command(int argc, char **argv);
int redrive_command(int argc, char **argv);

/* Each in a file of its name. */
int send_command(int argc, char **argv);
int import_command(int argc, char **argv);
int receive_command(int argc, char **argv);
int work_command(int argc, char **argv);
