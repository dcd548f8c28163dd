// Stands for gcc.exe under wine, by handing its arguments to Linux's MinGW compiler. Wine can start
// a program of Linux's but not wait for it, so the status comes back in a file.
#include <stdio.h>
#include <windows.h>

int main(int count, char **words) {
    FILE *file = fopen("words", "wb");
    for (int i = 1; i < count; i++)
        fprintf(file, "%s%c", words[i], '\0');
    fclose(file);
    char line[] = "sh -c \"PATH=/usr/bin:/bin xargs -0 x86_64-w64-mingw32-gcc-win32 <words; "
                  "echo $? >ended; /bin/mv ended status\"";
    STARTUPINFOA start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    if (!CreateProcessA("Z:\\bin\\sh", line, NULL, NULL, FALSE, 0, NULL, NULL, &start, &child))
        return 2;
    while (!(file = fopen("status", "rb")))
        Sleep(10);
    return getc(file) != '0';
}
