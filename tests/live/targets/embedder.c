/* A program that holds Python through libpython. It declares the one function that it calls, so
 * that it needs no headers. */
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv) {
    return Py_BytesMain(argc, argv);
}
