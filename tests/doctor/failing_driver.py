"""A libcuda that only ever fails."""

import subprocess

SOURCE = """
#include <stdio.h>
int cuDriverGetVersion(int *version) { *version = CUDA; return 0; }
int cuInit(unsigned flags) {
    int errors[] = {ERRORS};
    FILE *calls = fopen(CALLS, "a");
    if (!calls) return errors[0];  /* In a sandbox, the file is out of reach. */
    fputc('.', calls);
    long call = ftell(calls) - 1;
    fclose(calls);
    return errors[call % (sizeof errors / sizeof *errors)];
}
"""


def failing_driver(folder, errors, cuda=12040):
    """Each start gives the next of `errors`. Returns the folder for LD_LIBRARY_PATH."""
    folder.mkdir()
    macros = [f"-DCUDA={cuda}", f"-DERRORS={','.join(map(str, errors))}", f'-DCALLS="{folder}/calls"']
    command = ["cc", "-shared", "-fPIC", "-xc", "-", *macros, "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return folder
