// Counts the primes below a number, each rank taking its part of the candidates.
//
//   mpicc -O2 -o primes examples/mpi/primes.c
//   heddle run --gang --count 4 --memory 256MiB -- heddle mpi -- ./primes 1000000

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int is_prime(long number) {
  for (long divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return 0;
  }
  return 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  const long limit = argc > 1 ? atol(argv[1]) : 1000000;
  long own = 0;
  for (long number = 2 + rank; number < limit; number += size) own += is_prime(number);
  long all = 0;
  MPI_Allreduce(&own, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d of %d: %ld primes below %ld\n", rank, size, all, limit);

  MPI_Finalize();
  return 0;
}
