//! Finds the headers of a CUDA toolkit.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::nvrtc;

const VARIABLES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"];
const USUAL_PLACES: [&str; 3] = ["/usr/local/cuda", "/opt/cuda", "/usr"];

/// The folders to search for headers, or none if there is no toolkit.
pub(super) fn include_folders() -> Vec<PathBuf> {
    let named = VARIABLES.iter().filter_map(env::var_os).map(PathBuf::from);
    let programs: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(format!("nvcc{}", env::consts::EXE_SUFFIX)))
        .collect();
    let around = (loaded_nvrtc().into_iter().chain(programs))
        .filter_map(|file| Some(file.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
    let roots = named.chain(around).chain(USUAL_PLACES.map(PathBuf::from));
    choose(roots, nvrtc::version().map_or(0, |(major, _)| major))
}

/// The file of NVRTC, where the system tells.
fn loaded_nvrtc() -> Option<PathBuf> {
    let maps: String = fs::read_to_string("/proc/self/maps").ok()?;
    let line: &str = maps.lines().find(|line| line.contains("/libnvrtc.so"))?;
    Some(PathBuf::from(&line[line.find('/')?..]))
}

/// The first toolkit of the `major` version, or else the first of any.
fn choose(roots: impl Iterator<Item = PathBuf>, major: i32) -> Vec<PathBuf> {
    let toolkits = roots.map(|root| folders_of(&root)).filter(|folders| !folders.is_empty());
    toolkits.min_by_key(|folders| major_version(&folders[0]) != Some(major)).unwrap_or_default()
}

/// The folder of the runtime's headers comes first.
fn folders_of(root: &Path) -> Vec<PathBuf> {
    // NVIDIA's Python packages for CUDA 12 each have a folder of their own, side by side.
    let packages = ["cuda_runtime", "cuda_cccl", "cuda_nvcc"];
    let layouts: [Vec<PathBuf>; 2] = [
        vec![root.join("include"), root.join("include/cccl")],
        packages.iter().map(|name| root.with_file_name(name).join("include")).collect(),
    ];
    let found = layouts.into_iter().find(|folders| folders[0].join("cuda_fp16.h").is_file());
    found.into_iter().flatten().filter(|folder| folder.is_dir()).collect()
}

fn major_version(folder: &Path) -> Option<i32> {
    let text: Vec<u8> = fs::read(folder.join("cuda_runtime_api.h")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let number: &str = text.split_once("#define CUDART_VERSION")?.1.split_whitespace().next()?;
    Some(number.parse::<i32>().ok()? / 1000)
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn the_first_toolkit_of_nvrtcs_version_is_chosen_in_either_layout() {
        let folder = tempfile::tempdir().unwrap();
        let at = |path: &str| folder.path().join(path);
        for (include, version) in [("a/include", 13000), ("py/cuda_runtime/include", 12090)] {
            fs::create_dir_all(at(include)).unwrap();
            fs::write(at(include).join("cuda_fp16.h"), "").unwrap();
            let line = format!("#define CUDART_VERSION  {version}\n");
            fs::write(at(include).join("cuda_runtime_api.h"), line).unwrap();
        }
        for more in ["a/include/cccl", "py/cuda_cccl/include", "empty/include"] {
            fs::create_dir_all(at(more)).unwrap();
        }
        let choose =
            |major| super::choose(["empty", "a", "py/cuda_nvrtc"].map(at).into_iter(), major);
        assert_eq!(choose(13), ["a/include", "a/include/cccl"].map(at));
        assert_eq!(choose(12), ["py/cuda_runtime/include", "py/cuda_cccl/include"].map(at));
        assert_eq!(choose(14), choose(13));
        assert!(super::choose([at("empty")].into_iter(), 13).is_empty());
    }
}
