"""What the tests must know to build and run programs for other machines than this one."""

# <asm/...> serves both x86 machines, but only Debian's g++-multilib puts it on the path of -m32, and that package
# cannot be installed beside a cross compiler.
I386_KERNEL_HEADERS = "-idirafter/usr/include/x86_64-linux-gnu"
