! Fortran's own kinds of debug info: modules, renames, common blocks, strings and bounds.
! flang gives a string type no name, on which MLIR crashes. Build: -g -cpp [-DSTRINGS]
module tides
  type :: gauge
#ifdef STRINGS
    character(len=:), allocatable :: label
#endif
    real, pointer :: levels(:, :)
    type(gauge), pointer :: next
  end type
  type(gauge) :: first
  integer :: count
contains
  subroutine mark(g, n, table, anything)
    class(gauge) :: g
    integer :: n
    real :: table(2:n, *), anything(..)
    table(n, 1) = rank(anything)
  end subroutine
end module

subroutine survey(depths)
  use tides, only: head => first, count
  real :: depths(:), low, high
  real, save :: last
  common /limits/ low, high
  last = depths(count) + low + high + head%levels(1, 1)
  call inner()
contains
  subroutine inner()
    use tides
    count = size(depths)
  end subroutine
end subroutine
