"""A libnvidia-ml with made-up readings. Of its three cards, the second has fallen off the bus."""

import subprocess

SOURCE = r"""
#include <stdio.h>
#include <string.h>
typedef unsigned long long big;
#define ANSWER(name, type, value) int name(long card, type *answer) { *answer = value; return 0; }
int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlShutdown(void) { return 0; }
const char *nvmlErrorString(int code) { return code == 15 ? "GPU is lost" : "Not Supported"; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { strcpy(text, DRIVER); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 3; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned at, long *card) { *card = 100 + at; return 15 * (at == 1); }
int nvmlDeviceGetName(long card, char *text, unsigned size) { strcpy(text, NAME); return 0; }
int nvmlDeviceGetUUID(long card, char *text, unsigned size) { sprintf(text, "GPU-%ld", card); return 0; }
int nvmlDeviceGetCudaComputeCapability(long card, int *major, int *minor) {
    *major = 8; *minor = 0; return 0;
}
int nvmlDeviceGetMemoryInfo(long card, big *sizes) {
    sizes[0] = 40ull << 30; sizes[1] = 1ull << 30; sizes[2] = 39ull << 30; return 0;
}
int nvmlDeviceGetRemappedRows(long card, unsigned *a, unsigned *b, unsigned *pending, unsigned *failed) {
    *a = *b = *pending = 0; *failed = card == 102; return 0;
}
int nvmlDeviceGetRetiredPagesPendingStatus(long card, unsigned *pending) { return 3; }
int nvmlDeviceGetTemperature(long card, int sensor, unsigned *celsius) { *celsius = 91; return 3 * !!sensor; }
int nvmlDeviceGetTotalEccErrors(long card, int uncorrected, int lifetime, big *count) {
    *count = uncorrected == 1 && !lifetime ? 2 : 999; return 0;
}
int nvmlDeviceGetComputeRunningProcesses_v3(long card, unsigned *count, void *room) {
    *count = 1; return room ? 0 : 7;
}
ANSWER(nvmlDeviceGetPowerUsage, unsigned, 70000)
ANSWER(nvmlDeviceGetEnforcedPowerLimit, unsigned, 250000)
ANSWER(nvmlDeviceGetCurrentClocksThrottleReasons, big, 0x40)
ANSWER(nvmlDeviceGetComputeMode, int, card == 100 ? 3 : 0)
"""


def made_up_nvml(folder, name="NVIDIA A100-SXM4-40GB", driver="470.57.02"):
    """`name` is in C's notation. Returns the folder for LD_LIBRARY_PATH."""
    folder.mkdir(exist_ok=True)
    macros = [f'-DNAME="{name}"', f'-DDRIVER="{driver}"']
    command = ["cc", "-shared", "-fPIC", "-xc", "-", *macros, "-o", folder / "libnvidia-ml.so.1"]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return folder
