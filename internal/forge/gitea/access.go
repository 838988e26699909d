package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"baton.dev/baton/internal/forge"
)

// CanWrite cannot go by a user's permission alone. Gitea tells it only to an administrator, and
// leaves out of it a team whose rights are set one by one.
func (a *api) CanWrite(ctx context.Context, repository, login string) (bool, error) {
	r := a.open(ctx, repository)
	var doubt error
	switch access, err := answer(r.CollaboratorPermission(r.owner, r.name, login)); {
	case errors.Is(err, forge.ErrNotFound):
		return false, nil
	case statusOf(err) == http.StatusForbidden:
		doubt = fmt.Errorf("to see whether %s may write, Baton's account must be an administrator of %s", login, repository)
	case err != nil:
		return false, err
	case writes(access.Permission):
		return true, nil
	}

	// All who may write can be assigned. Anyone else who can is in a team that may not.
	assignees, err := answer(r.GetAssignees(r.owner, r.name))
	if err != nil || !slices.ContainsFunc(assignees, func(user *sdk.User) bool { return strings.EqualFold(loginOf(user), login) }) {
		return false, err
	}
	teams, err := answer(r.GetRepoTeams(r.owner, r.name))
	if ownerIsPerson := statusOf(err) == http.StatusMethodNotAllowed; err != nil && !ownerIsPerson {
		return false, err
	}
	if !slices.ContainsFunc(teams, func(team *sdk.Team) bool { return !writesCode(team) }) {
		return true, nil
	}
	for _, team := range teams {
		// A team that may write everything is part of the permission.
		if !writesCode(team) || writes(team.Permission) {
			continue
		}
		switch member, err := r.isMember(team, login); {
		case statusOf(err) == http.StatusForbidden || errors.Is(err, forge.ErrNotFound):
			doubt = fmt.Errorf("to see whether %s is in the team %s, Baton's account must be in it, with the scope read:organization", login, team.Name)
		case member || err != nil:
			return member, err
		}
	}
	return false, doubt
}

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

func writesCode(team *sdk.Team) bool {
	return team.Permission == sdk.AccessModeAdmin || team.Permission == sdk.AccessModeOwner || writes(sdk.AccessMode(team.UnitsMap[string(sdk.RepoUnitCode)]))
}

func (r repo) isMember(team *sdk.Team, login string) (bool, error) {
	_, err := answer(r.GetTeamMember(team.ID, login))
	if errors.Is(err, forge.ErrNotFound) {
		// That is also the answer to an account outside the organization.
		_, err = answer(r.GetTeam(team.ID))
		return false, err
	}
	return err == nil, err
}
