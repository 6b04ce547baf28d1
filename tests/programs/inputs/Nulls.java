// Compiled code meets null by SIGSEGV, and the JVM finds the end of a stack in the same way.
public class Nulls {
  static int descend(int depth) {
    return descend(depth + 1) + 1;
  }

  public static void main(String[] arguments) {
    int caught = 0;
    for (int round = 1; round <= 100000; ++round) {
      int[] row = round % 10000 == 0 ? null : new int[8];
      try {
        row[0] = round;
      } catch (NullPointerException expected) {
        ++caught;
      }
    }
    try {
      descend(0);
    } catch (StackOverflowError expected) {
      ++caught;
    }
    System.out.println("caught " + caught);
  }
}
