set -x
start=$(git branch --show-current)
commit() { echo "$1" > "$1"; git add "$1"; git commit -qm "$1"; }

commit two
git commit -q --amend -m 'two, amended'
git switch -qc topic/one HEAD~
commit three
git rebase -q "$start"
GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi HEAD~2
git switch -q "$start"
git merge -q --no-edit topic/one
git branch -m topic/one topic/renamed
git branch -d topic/renamed

echo changed > a
echo new > untracked
git stash -qu
git stash pop -q
git commit -qam changed
git revert --no-edit HEAD
git reset -q --soft HEAD~
git restore --staged --worktree a
git tag -a v1 -m v1
git tag -d v1

git switch -qc tracking --track origin/shared
test "$(git rev-parse --abbrev-ref '@{upstream}')" = origin/shared
git cherry-pick "$start"
git switch -q "$start"
git branch -D tracking
git config user.name 'Tess Ter'

git worktree add -q -b inner .worktrees/inner
(cd .worktrees/inner; commit four; git rebase -q "$start")
git worktree remove .worktrees/inner
git merge -q inner

git bisect start HEAD HEAD~2
git bisect reset
