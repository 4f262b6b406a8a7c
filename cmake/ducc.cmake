# Defines the path `ducc_sources`. No binary package has DUCC's headers, so by default they come
# from its source release on PyPI. Only the FFT is compiled, which is under the BSD licence.

if(PADDLE_SYSTEM_DEPENDENCIES)
  find_path(ducc_sources ducc0/fft/fft1d_impl.h REQUIRED)
  return()
endif()

set(ducc_version 0.42.0)
set(ducc_sha256 4e11c59b53a43355b053aebb2a62ee16eebeed026575f7d216cf09d437ce52ef)
set(ducc_folder ${PROJECT_BINARY_DIR}/ducc)
set(ducc_sources ${ducc_folder}/ducc0-${ducc_version}/src)

if(NOT EXISTS ${ducc_sources})
  message(STATUS "Fetching DUCC")
  file(WRITE ${ducc_folder}/requirements.txt "ducc0==${ducc_version} --hash=sha256:${ducc_sha256}\n")
  execute_process(
    COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --no-binary ducc0
            --requirement requirements.txt
    WORKING_DIRECTORY ${ducc_folder} COMMAND_ERROR_IS_FATAL ANY)
  file(ARCHIVE_EXTRACT INPUT ${ducc_folder}/ducc0-${ducc_version}.tar.gz DESTINATION ${ducc_folder}
       PATTERNS "*/src/ducc0/*")
endif()
