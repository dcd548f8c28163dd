// NVTX ranges, which Nsight Systems and Nsight Compute show around the launches that they enclose.
#ifndef AMBI_CORE_NVTX_H
#define AMBI_CORE_NVTX_H

// Attaches the tool that has started the process, if one has. Only the first call does anything.
void nvtx_attach(void);
// They nest on each thread, and with no tool they do nothing.
void nvtx_push(const char *name);
void nvtx_pop(void);

#endif
