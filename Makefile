# Builds the libraries and the command into build/.

BUILD ?= build
CFLAGS ?= -O2 -g
PROJECT_CFLAGS = -std=c11 -D_POSIX_C_SOURCE=200809L -Wall -Wextra -fPIC -pthread -ffp-contract=off \
    -Icompiler -Icompiler/include -Iruntime -Iruntime/include -I$(BUILD)/generated
SYSTEM_LIBS = -lm -ldl -pthread

COMPILER_SOURCES = $(wildcard compiler/*/*.c)
RUNTIME_SOURCES = $(wildcard runtime/core/*.c runtime/backends/*.c runtime/backends/*/*.c)
OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(COMPILER_SOURCES) $(RUNTIME_SOURCES))

all: $(OBJECTS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

-include $(OBJECTS:.o=.d)
