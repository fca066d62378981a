/* `sluice completion`. Each script only passes the words typed so far to `sluice --complete`, which answers
 * from the tables of commands and flags. So a script that was saved never goes stale. */
#include "cli/commands.h"
#include "cli/options.h"

static const struct {
    const char *shell, *script;
} SCRIPTS[] = {
    {"bash", "_sluice() {\n"
             "    local line word=${COMP_WORDS[COMP_CWORD]}\n"
             "    COMPREPLY=()\n"
             "    while IFS=$'\\t' read -r line _; do\n"
             "        case $line in\n"
             "        :files) compopt -o default ;;\n"
             "        :queues) mapfile -t COMPREPLY < <(\"$1\" queues --names -- \"$word\" 2>/dev/null) ;;\n"
             "        \"$word\"*) COMPREPLY+=(\"$line\") ;;\n"
             "        esac\n"
             "    done < <(\"$1\" --complete \"${COMP_WORDS[@]:1:COMP_CWORD}\" 2>/dev/null)\n"
             "}\n"
             "complete -F _sluice sluice\n"},
    {"zsh",
     "#compdef sluice\n"
     "_sluice() {\n"
     "    local line\n"
     "    local -a choices\n"
     "    for line in ${(f)\"$($words[1] --complete \"${(@)words[2,CURRENT]}\" 2>/dev/null)\"}; do\n"
     "        case $line in\n"
     "        :files) _files ;;\n"
     "        :queues) compadd -- ${(f)\"$($words[1] queues --names -- \"$PREFIX\" 2>/dev/null)\"} ;;\n"
     "        *) choices+=(\"${line/$'\\t'/:}\") ;;\n"
     "        esac\n"
     "    done\n"
     "    (( ! $#choices )) || _describe sluice choices\n"
     "}\n"
     "if [[ $funcstack[1] == _sluice ]]; then _sluice; else compdef _sluice sluice; fi\n"},
    {"fish", "function __sluice_complete\n"
             "    set -l words (commandline -opc)\n"
             "    set -l word (commandline -ct)\n"
             "    for line in (command $words[1] --complete $words[2..] \"$word\" 2>/dev/null)\n"
             "        switch $line\n"
             "            case :files\n"
             "                __fish_complete_path \"$word\"\n"
             "            case :queues\n"
             "                command $words[1] queues --names -- \"$word\" 2>/dev/null\n"
             "            case '*'\n"
             "                printf '%s\\n' $line\n"
             "        end\n"
             "    end\n"
             "end\n"
             "complete -c sluice -f -a '(__sluice_complete)'\n"},
};

static const struct usage usage = {
    "completion",
    "Prints the script that completes commands, flags and queue names in a shell.",
    (const struct option[]){{0}},
    "bash:  source <(sluice completion bash)\n"
    "zsh:   source <(sluice completion zsh)\n"
    "fish:  sluice completion fish | source",
    .operands = "bash|zsh|fish",
    1,
    1};

int completion_command(int argc, char **argv) {
    struct option_list operands = {0};
    int status;
    if (!options_read(&usage, argc, argv, &operands, &status)) return status;
    for (size_t i = 0; i < COUNT_OF(SCRIPTS); i++)
        if (strcmp(operands.texts[0], SCRIPTS[i].shell) == 0) return fputs(SCRIPTS[i].script, stdout) < 0;
    return usage_error(&usage, "The shell must be bash, zsh or fish, not '%s'.", operands.texts[0]);
}
