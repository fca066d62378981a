/* `sluice rotate-key`: seals the data key under a new master key. No message is rewritten. */
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/maintenance/directories.h"

static const struct usage usage = {
    "rotate-key", "Changes a data directory's master key.",
    (const struct option[]){
        DATA_OPTION("The directory."),
        KEY_FILE_OPTION,
        {"new-key-file", OPTION_TEXT, MAINTENANCE_AT(new_key_file), "FILE", NULL,
         "The new key, as 'openssl rand -hex 32' prints one. Default: make one, if the old is inside the "
         "directory."},
        {0},
    },
    "A running server is not disturbed, and needs the new key at its next start. If this is interrupted, run "
    "it\n"
    "again. Backups go on needing the key that they were made under."};

static bool rotate(struct arena *a, const struct maintenance_settings *settings, struct error *error) {
    struct master_key read, *new_key = settings->new_key_file ? &read : NULL;
    if (new_key && !master_key_read(settings->new_key_file, new_key, error)) return false;
    /* An earlier run may have been cut short after it changed the key. */
    struct data_directory_options options = {settings->data, DATA_REKEY, settings->key_file,
                                             .other_key = new_key};
    const struct data_directory *d = data_directory_open(a, &options, error);
    if (!d) return false;
    if (!new_key && !d->key_is_inside)
        return complain(error, "The master key is kept outside %s, so give the new one by --new-key-file.",
                        d->path);
    if (!data_directory_change_key(a, d, new_key, error)) return false;

    if (new_key)
        printf("%s now opens only with the key in %s. Give the server that key from its next start on.\n",
               d->path, new_key->source);
    else
        printf("The new master key is in %s/" MASTER_KEY ". Save a copy apart from your backups.\n", d->path);
    puts("A running server carries on as it is. Earlier backups still need the old key.");
    return true;
}

int rotate_key_command(int argc, char **argv) { return maintenance_run(&usage, argc, argv, rotate); }
