OPT ?= O2

stencil: stencil.c
	$(CC) -$(OPT) -o $@ $<
