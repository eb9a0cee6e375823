set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE> _FILE_OFFSET_BITS=64
                        RB_VERSION="${PROJECT_VERSION}")

# Tables leave their optional last fields out. No contraction: the code spells out each FMA that it
# wants, so that a distance's bits do not depend on how a loop was vectorised.
set(c_flags -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
            -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno -fno-trapping-math
            -fno-semantic-interposition)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  list(APPEND c_flags -Wno-bitwise-conditional-parentheses) # | and & join tests without a branch
endif()
set(cuda_flags -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers -Wno-deprecated-gpu-targets
               -lineinfo -fmad=false)
if(ROWBLOCK_WERROR)
  list(APPEND c_flags -Werror)
  list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_flags}>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
