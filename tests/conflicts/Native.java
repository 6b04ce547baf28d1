// Loads a native library, as MPI's bindings do, and then meets null, which takes a SIGSEGV.
public class Native {
  static int[] row;

  public static void main(String[] arguments) {
    for (String library : arguments) System.load(library);
    try {
      row[0] = 1;
    } catch (NullPointerException expected) {
      System.out.println("caught");
    }
  }
}
