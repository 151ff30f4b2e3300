mkdir lib
for part in 1 2 3 4 5 6; do
  echo "int part$part(void) { return $part; }" > lib/part$part.c
done
echo 'int part6(void); int main(void) { return part6() - 6; }' > main.c
printf 'parts.a: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\t$(AR) rcs $@ $^\n' > lib/Makefile
printf 'test: app\n\t./app\napp: main.o lib/parts.a\n\t$(CC) -o $@ $^\nlib/parts.a:\n\t$(MAKE) -C lib\n' > Makefile
make -j4 --output-sync
make --question app
